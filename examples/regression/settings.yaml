data:
  file: diabetes.csv
  task: regression
  label: target
training:
  model: glue:model
  loop: glue:train
  schedule: constant
  learning_rate: 0.001
  batch_size: 32
  epochs: 30
profile:
  mechanism: input_noise
  strength: 0.5
attack:
  references: 8
