# The most accurate settings measured on English news are the defaults (see docs/results.md), so this changes
# nothing. Name the data with --data.
encoder:
  name: FacebookAI/roberta-base
