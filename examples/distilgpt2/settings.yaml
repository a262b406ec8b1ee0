data:
  dataset: glue:paragraphs
  task: language_model
  max_tokens: 32
training:
  model: glue:model
  tokenizer: glue:tokenizer
  loop: glue:train
  learning_rate: 0.0001
  batch_size: 16
  epochs: 2
profile:
  mechanism: input_noise   # on the token embeddings
  strength: 0.05
attack:
  references: 0   # a far weaker audit; with a GPU, use 16
