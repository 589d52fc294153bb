# For two cores: frozen encoders with small heads. What is not set here is prova's default (docs/settings.md).
model:
  backbone: facebook/w2v-bert-2.0

teachers:
  whisper:
    model: {backbone: openai/whisper-small}
  deep:
    model: {layers: [14, 16], head: {blocks: 3}}
    train: {seed: 1}
