data:
  dataset: glue:dataset
training:
  model: glue:cnn
  optimizer: glue:sgd
  augment: glue:flip
  learning_rate: 0.03
  epochs: 10
profile:
  mechanism: input_noise
  strength: 0.1
attack:
  references: 8
