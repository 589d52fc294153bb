"""What each optional method plugs into the core. The core reaches a method only through this table.

Order matters: it is that of random draws, and of the parts of a model's fingerprint.
"""

PLUGINS = {
    # Fields that are added to the core's records of these names.
    "ModelSettings": ["prova.tone.settings:ModelFields", "prova.latents.settings:ModelFields"],
    "TrainSettings": ["prova.tone.settings:TrainFields"],
    "LossSettings": ["prova.codeswitch.settings:LossFields"],
    "Example": ["prova.codeswitch.settings:ExampleFields", "prova.latents.settings:ExampleFields"],
    "ModelConfig": [
        "prova.tone.prosody:SavedFields",
        "prova.latents.varieties:SavedFields",
        "prova.second_model.settings:SavedFields",
    ],
    # Subclasses of prova.models.conditioning.Conditioner.
    "conditioners": ["prova.tone.conditioning:ToneConditioner", "prova.latents.conditioning:LatentConditioner"],
    # Subclasses of prova.training.hooks.TrainingHooks.
    "training": [
        "prova.codeswitch.losses:InterestWeight",
        "prova.codeswitch.losses:Contrast",
        "prova.codeswitch.losses:Mwer",
        "prova.latents.labels:LatentTraining",
        "prova.tone.curriculum:Curriculum",
    ],
    # Functions from a ModelConfig and its Recogniser to a prova.recognition.recognisers.Rescorer, or None.
    "rescorers": ["prova.latents.decoding:latent_rescorer", "prova.second_model.rescoring:second_model_rescorer"],
    # Functions from a model's LMs and its best text to features for the calibrators.
    "features": ["prova.prior.relatives:prior_feature"],
    # Implementations of prova.search.hypotheses.NoteKind.
    "notes": ["prova.latents.posteriors"],
}
