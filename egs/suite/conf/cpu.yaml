# The suite measures prova's defaults (docs/settings.md), so this file sets nothing.
# To try a design beside them, name its changes here. Each is trained as `seed` is, and gets rows of its own.
#
# teachers:
#   ctc: {model: {crf_order: 0}}
