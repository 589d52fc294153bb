# Small enough to finish in minutes. egs/malagasy/conf has the settings for real speech.
model:
  backbone: openai/whisper-tiny
  layers: [2, 3]
  head: {blocks: 2}

train:
  batch_seconds: 12
  channel_mask: 0.3
  time_mask: 0.3

search:
  beam: 32
  nbest: 16

teachers:
  base:
    model: {backbone: openai/whisper-base, layers: [4, 5], head: {blocks: 1}}
  upper:
    model: {layers: [4], head: {blocks: 1}}

em:
  rounds: 3
  epochs: 4
  gold_epochs: 1

latents:
  train: {epochs: 20, speeds: [1.0]}
