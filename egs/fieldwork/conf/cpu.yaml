# For two cores: frozen encoders with small heads. What is not set here is prova's default (docs/settings.md).
model:
  backbone: facebook/w2v-bert-2.0

# The seed teaches too. These two differ from it in backbone or depth, and have lighter heads.
teachers:
  whisper:
    model: {backbone: openai/whisper-small, head: {blocks: 1}}
    train: {channel_mask: 0.6, time_mask: 0.3}
  lower:
    depths: [0.4, 0.5]
    model: {head: {blocks: 1}}
    train: {channel_mask: 0.6, time_mask: 0.3, seed: 1}
