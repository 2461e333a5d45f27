# For simplified-Chinese news. Name the data with --data. To see the tool at work, name assets/demo-zh.jsonl,
# which is model-written and model-labelled: its scores say nothing about real news.
encoder:
  name: google-bert/bert-base-chinese
# The English dictionary is for the English words that Chinese news quotes.
lexicon: [builtin, builtin-zh]
