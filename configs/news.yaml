# A ready model for English financial news, to score with or to start from with --init. It fetches the two open sets:
# SEntFiN's headlines (MIT) and FinEntity's paragraphs (ODC-BY). The run and its export credit both.
data:
  train: [sentfin, finentity]
