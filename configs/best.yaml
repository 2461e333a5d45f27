# The most accurate settings measured on English news (see docs/results.md). Name the data with --data. These epochs
# suit about 10,000 labelled entities; give fewer rows more of them.
encoder:
  name: FacebookAI/roberta-base
  # This saves a quarter of the time.
  freeze: 3
loss:
  lambda: 0.1
train:
  epochs: 3
  learningRate: 7e-5
  headLearningRate: 2e-4
