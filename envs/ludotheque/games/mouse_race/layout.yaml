# The board and the deck of the Mouse Race. The leaflet gives neither, so both are assumed.
# If you own the box, copy this file, correct it and pass it as `layout=`.
format: 1

track: 36                # squares 1 to 36; the start is 0
rocket: 10
houses: [27, 30, 33, 36]

# One card lies on every other square.
cards:
  advance: [1, 1, 2, 2, 3, 3]  # a card for each number
  push: [1, 1, 2, 2]
  pull: [1, 1, 2, 2]
  run: [0, 1, 2, 3]            # "her turn to run": a card for each colour
  cat: 2                       # how many there are
  dog: 2
  greedy: 2
  swap: 2                      # "change house"
  again: 1                     # "play again"
  stop: 2                      # "place STOP"
  trap: 2                      # "place trap"
