"""Everyday things, against which a target's scores are judged. A model stores their embeddings."""

WORDS = """
person face hand animal dog cat bird horse text sign logo poster picture_frame window door wall floor
ceiling sky road grass tree plant flower building pole fence table desk countertop shelf cabinet drawer
bed sofa chair bench pillow blanket curtain rug lamp light mirror towel bathtub toilet sink faucet stove
oven refrigerator microwave kettle toaster pot pan plate bowl cup glass bottle jar can box bag basket
vase candle fork knife spoon napkin food fruit cake pizza book paper pen phone remote_control keyboard
computer_mouse laptop monitor television speaker cable clock toy ball hat shirt shoe umbrella suitcase
trash_can car truck bus train bicycle motorcycle boat airplane wheel traffic_light street_sign handle
"""


def vocabulary() -> list[str]:
    return [word.replace("_", " ") for word in WORDS.split()]
