# For a first look, sooner than with cpu.yaml: one speed, one more teacher and two rounds.
train:
  epochs: 25
  speeds: [1.0]

search:
  beam: 64

teachers:
  lower:
    depths: [0.4, 0.5]
    model: {head: {blocks: 1}}
    train: {channel_mask: 0.6, time_mask: 0.3, seed: 1}

em:
  rounds: 2
