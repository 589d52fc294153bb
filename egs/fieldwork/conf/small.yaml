# For a first look on a slow connection or a small laptop: a 290 MB encoder, which makes more errors (docs/recipes.md).
model:
  backbone: openai/whisper-base

train:
  epochs: 20
  speeds: [1.0]
  channel_mask: 0.4
  time_mask: 0.3

search:
  beam: 64

em:
  rounds: 2
