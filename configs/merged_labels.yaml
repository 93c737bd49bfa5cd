# For `cairn train --sets`: ids that stand for several classes, by the name of a sequence's folder.
pandaset-64: {70: [70, 71], 0: [51, 80, 50]}
pandaset-gt: {70: [70, 71], 0: [51, 80, 50]}
rellis: {70: [70, 71]}
oakland: {40: [40, 72], 80: [80, 71]}
