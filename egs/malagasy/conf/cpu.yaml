# For two cores: frozen encoders with small heads. What is not set here is prova's default (docs/settings.md).
model:
  backbone: facebook/w2v-bert-2.0

# The seed teaches too. These two differ from it in backbone or depth, and have lighter heads.
teachers:
  whisper:
    model: {backbone: openai/whisper-small, head: {blocks: 1}}
    train: {channel_mask: 0.6, time_mask: 0.3}
  lower:
    model: {layers: [10, 12], head: {blocks: 1}}
    train: {channel_mask: 0.6, time_mask: 0.3, seed: 1}

ablate: {minutes: 60, rounds: 2, seeds: [1, 2]}

prior: {family: austronesian, relatives: [ind, msa, tgl, ceb], order: 3}

# There is no dialect speech here, so the two speakers stand in for two dialects.
latents:
  model: {latents: {dialect_field: speaker}}
  train: {epochs: 10, speeds: [1.0]}
  search: {beam: 64}
