def act(view, pick):
    return "0-0@7" if len(view.hand) > 5 else view.legal_moves[pick]
