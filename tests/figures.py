"""Looking into a picture, by way of the matplotlib figure that would be saved."""

from unittest import mock

from matplotlib.figure import Figure


def saved_figure(write, *arguments, **options):
    """That of a function which writes a .png. The file stays empty, since pixels are slow."""

    def touch(figure, file, **_):
        file.touch()

    with mock.patch.object(Figure, "savefig", autospec=True, side_effect=touch) as savefig:
        write(*arguments, **options)
    return savefig.call_args.args[0]
