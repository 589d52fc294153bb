# The paper's three backbones and four strategies, with its steps, batches and greedy decoding.
# The paper trains every weight, at rates of 1e-5 to 5e-5; here LoRA trains in every layer, at rates that suit LoRA.
lms: []

model: {cut: 0, cache: false, lora: {dropout: 0}, head: {blocks: 0, dropout: 0}}

train:
  steps: 2000
  batch_size: 8
  batch_seconds: 240
  accumulate: 4
  warmup: 0.25
  head_lr: 1.0e-3
  speeds: [1.0]
  time_mask: 0.05
  channel_mask: 0
  seed: 42

search: {greedy: true}

tone:
  backbones:
    w2v-bert: {model: {backbone: facebook/w2v-bert-2.0, layers: [24]}}
    whisper:
      model: {backbone: openai/whisper-large-v3-turbo, objective: attention}
      train: {batch_size: 2, accumulate: 16, head_lr: 1.0e-4, label_smoothing: 0}
    # One model has one of MMS's language adapters.
    mms: {model: {backbone: facebook/mms-1b-all, language: zul, layers: [48]}}
  strategies: [plain, tone, both, curriculum]
  select: all
  difficulty_epochs: 5
  zero_shot: [openai/whisper-large-v3-turbo, facebook/mms-1b-all]
