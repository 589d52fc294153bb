# For two cores: frozen encoders with small heads, and one speed, since each costs a pass through the encoder.
model:
  head: {blocks: 2}

train:
  steps: 1000
  speeds: [1.0]
  channel_mask: 0.5
  time_mask: 0.3

search:
  beam: 64

tone:
  backbones:
    w2v-bert: {model: {backbone: facebook/w2v-bert-2.0}}
  strategies: [plain, pitch]
