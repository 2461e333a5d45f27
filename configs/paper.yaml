# The closest reading of the paper (see docs/model.md). Name the data with --data. The paper's news is Chinese:
# for that, also pass --encoder google-bert/bert-base-chinese and a Chinese --lexicon.
encoder:
  name: google-bert/bert-base-uncased
  adapters: 0
model:
  gruSize: 128
  distance: false
  wordsOnly: false
  entityRow: false
  entityPass: shared
  tagger: false
loss:
  # The paper's target attention: 1 at each dictionary word and 0 elsewhere.
  target: binary
  # The paper gives no value.
  lambda: 0.1
train:
  # One rate for the whole encoder.
  learningRate: 3e-5
  layerDecay: 1
  epochs: 5
  join: 0
