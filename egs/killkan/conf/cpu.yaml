# For two cores: whisper-base on unpadded audio, with its first two layers cached.
model:
  backbone: openai/whisper-base
  objective: attention
  language: es
  padded: false
  cut: 2
  lora: {rank: 32, alpha: 64, dropout: 0.0}

train:
  epochs: 6
  lora_lr: 1.0e-3
  label_smoothing: 0.0
  time_mask: 0.1
  channel_mask: 0.1

near_miss:
  embedded: es
  llm: {model: HuggingFaceTB/SmolLM2-135M-Instruct, reply_tokens: 28}

switching:
  train: {steps: 200, lora_lr: 1.0e-4}
  # A CTC head on the frozen encoder of whisper-small, with the switch labeller.
  ctc:
    model: {backbone: openai/whisper-small, objective: ctc, language: null, padded: null, cut: null, latents: {}}
    train: {epochs: 12, speeds: [1.0], time_mask: 0.3, channel_mask: 0.5}
    search: {beam: 128}
  ctc_train: {steps: 600, head_lr: 5.0e-4}
  second: openai/whisper-small
