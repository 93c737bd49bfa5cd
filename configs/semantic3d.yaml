# A class map for Semantic3D's labels: cairn train DATA --classes configs/semantic3d.yaml
# With --fine-tune, the classes that are named as in the built-in model start from its outputs.
man-made terrain: {ids: [1], role: ground}
natural terrain: {ids: [2], role: ground}
vegetation: {ids: [3]}
low vegetation: {ids: [4]}
building: {ids: [5]}
hardscape: {ids: [6]}
artefacts: {ids: [7], role: ignored}
vehicle: {ids: [8], role: movable}
