"""Writing a picture of polytopes or of a cover: .svg, .png, .pdf, .html or .obj."""

import json
from collections.abc import Sequence
from pathlib import Path

from relumax.core.arguments import checked
from relumax.core.files import PathLike, extension, write_text
from relumax.formats.figures import Notes
from relumax.geometry.scene import Scene, Subject, scene_of

PICTURES = ".svg", ".png", ".pdf", ".html", ".obj"
# By the number of corners, a point and a line; anything larger is a face.
_OBJ_ELEMENTS = {1: "p", 2: "l"}


@checked
def draw(subject: Subject, path: PathLike, face: Sequence[int] | None = None) -> Notes:
    """Write a picture; several named polytopes are set side by side. Returns notes on it, such
    as that the font lacks a character of a name.

    With `face`, such as [1, 2, 3, 4], only the part is drawn where those coordinates have the
    largest sum. Of a simplex or its cover, that is the face with those vertices.
    """
    path = Path(path)
    suffix = extension(path, PICTURES, "draw")
    scene = scene_of(subject, face)
    if suffix in (".obj", ".html"):
        write_text(path, _mesh(scene) if suffix == ".obj" else _page(scene))
        return ()
    from relumax.geometry import figure  # matplotlib is slow to load

    return figure.write(scene, path)


def _mesh(scene: Scene) -> str:
    lines = []
    first = 1  # vertices are numbered through the whole file
    for solid in scene.solids:
        lines.append(f"o {'_'.join(solid.name.split())}")
        lines += [f"v {x:.9g} {y:.9g} {z:.9g}" for x, y, z in solid.points.tolist()]
        for polygon in solid.polygons:
            element = _OBJ_ELEMENTS.get(len(polygon), "f")
            lines.append(f"{element} {' '.join(str(first + i) for i in polygon)}")
        first += len(solid.points)
    return "\n".join(lines) + "\n"


def _page(scene: Scene) -> str:
    solids = [vars(solid) | {"points": solid.points.tolist()} for solid in scene.solids]
    data = json.dumps(vars(scene) | {"solids": solids})
    data = data.replace("<", "\\u003c")  # so that no name can end the script
    template = Path(__file__).with_name("view.html").read_text(encoding="utf-8")
    return template.replace("__SCENE__", data)
