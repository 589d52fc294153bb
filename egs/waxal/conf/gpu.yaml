# PROVA-MG's own teachers and optimiser settings, for one large GPU. It has not been run.
# The method's learning rates suit hundreds of hours; expect a corpus this small to want higher ones.
model:
  backbone: facebook/w2v-bert-2.0
  layers: [24]
  cut: 0
  cache: false
  lora: {rank: 16, dropout: 0.1}

train:
  epochs: 200
  batch_size: 16
  batch_seconds: 480
  accumulate: 4
  lora_lr: 3.0e-5
  head_lr: 1.0e-4
  label_smoothing: 0.1
  time_mask: 0.1
  time_mask_frames: 10
  channel_mask: 0.1

teachers:
  whisper:  # fine-tuned, since the stock model cannot transcribe Malagasy
    model: {backbone: openai/whisper-large-v3, objective: attention, layers: null, ctc_weight: 0.3}
    train: {epochs: 30, batch_size: 4, accumulate: 16}
  mms:  # CC BY-NC 4.0, and so is what it teaches; hf-audio/omniasr-ctc-300m-v2 is a permissive stand-in
    checkpoint: facebook/mms-1b-all
    language: mlg

em:
  rounds: 6
  epochs: 10
