# The settings of Nguyen et al. (2026), for one GPU. It has not been run. The paper gives no batch size, epochs or beam.
# It trains each objective from the stock model, so the shared start is kept short.
lms: []

model:
  backbone: openai/whisper-small
  objective: attention
  language: vi
  cut: 0
  cache: false
  lora: {rank: 16, alpha: 32, dropout: 0.05}

train:
  epochs: 1
  batch_seconds: 480
  lora_lr: 1.0e-3
  label_smoothing: 0.0
  speeds: [1.0]
  time_mask: 0.05
  channel_mask: 0.0

# The paper's LLM is Gemini 2.5 Pro. To use a remote one, add `llm: {model: NAME, endpoint: URL}`.
near_miss:
  embedded: en

switching:
  interest_weight: 2.0
  train: {steps: 2000, batch_size: 8, accumulate: 2}  # each clip now has up to 11 texts, so 16 go in two halves
  systems: [ce, wce, mwer, nbest, llm, gated, generator, hard, remined]
