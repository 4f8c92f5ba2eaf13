"""Looking ahead: beliefs about the hidden hands, play-outs on them, and what each move costs."""
