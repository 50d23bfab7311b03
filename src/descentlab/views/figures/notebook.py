"""A matplotlib figure that pyplot does not keep alive, yet shows itself when asked."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()

    def show(self, warn: bool = True) -> None:
        """Open the figure in a window."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda *_, **__: self)  # type: ignore[arg-type]
        pyplot.show()
