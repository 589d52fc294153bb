# Where the recordings and the text are, and further options for prova prep.
corpus=
text=
prep_options=()
