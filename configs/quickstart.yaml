# A small encoder on the demo set, which is model-written and model-labelled. It shows the tool at work;
# its scores say nothing about real news.
data:
  train: ../assets/demo-en.jsonl
  validationShare: 0.15
encoder:
  name: sentence-transformers/all-MiniLM-L6-v2
train:
  epochs: 10
  batchSize: 16
  learningRate: 2e-4
