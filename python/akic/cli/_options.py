"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder for each class, a VOC root, or a folder with --labels.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `akic train` wrote.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A table of file names and labels.")]
LabelColumn = Annotated[
    str | None, Option(metavar="NAME", help="The label file's column of labels, by header or number.")
]
GroupColumn = Annotated[
    str | None, Option(metavar="NAME", help="Its column of groups, which stay in one fold.")
]
Split = Annotated[str | None, Option(metavar="NAME", help="train, val, trainval or test.")]
Preset = Annotated[str | None, Option(metavar="NAME", help="fast, default, best, thesis or deep.")]
RecipeFile = Annotated[
    Path | None, Option("--recipe", metavar="FILE", help="A TOML recipe, in place of a preset.")
]
Fusion = Annotated[str, Option(metavar="NAME", help="weighted, average, late, gated or mkl.")]
Inputs = Annotated[
    list[str] | None,
    Option("--input", metavar="NAME=FILE", help="A further channel: vectors or text for each image."),
]
Cache = Annotated[
    Path | None, Option(metavar="DIR", help="Where to keep work for resuming. See `akic cache`.")
]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="A budget such as 4G. The default is most of the machine.")
]
Route = Annotated[str, Option(metavar="NAME", help="auto, kernel, or linear (no n x n matrix).")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the tasks on this Dask scheduler's workers.")
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Go on without images that cannot be read.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, help="The default is all cores.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="One seed gives one result.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress and no notes.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
