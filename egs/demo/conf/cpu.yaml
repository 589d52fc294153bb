# Small enough to finish in minutes. egs/malagasy/conf has the settings for real speech.
model:
  backbone: openai/whisper-tiny

train:
  epochs: 30
  batch_seconds: 12
  channel_mask: 0.3

search:
  beam: 24
  nbest: 16

teachers:
  base:
    model: {backbone: openai/whisper-base}
  shallow:
    model: {layers: [2], head: {blocks: 2}}

em:
  rounds: 3
