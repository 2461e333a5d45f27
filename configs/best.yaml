# No settings have proved more accurate on English news than the defaults (see docs/results.md), so this changes
# nothing. Name the data with --data.
encoder:
  name: FacebookAI/roberta-base
