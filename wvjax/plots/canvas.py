"""The figure that every plot is drawn on."""

import io

import matplotlib.figure


class Figure(matplotlib.figure.Figure):
    """A notebook shows a plain figure only once pyplot has been used. It always shows this one."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()
