"""The speed benchmark's part inside Slicer's scene."""

import importlib
import statistics
import time

REPEATS = 3


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(action):
    return statistics.median(seconds(action) for _ in range(REPEATS))


def load(path):
    import slicer

    if ".igs." not in path.name:
        return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "Scan")
    from livervessels.values.frames import RAS_TO_LPS
    from livervessels.values.plus_files import read_ultrasound
    from support.nodes import add_sequence

    sweep = read_ultrasound(path)
    return add_sequence(slicer.mrmlScene, sweep.frames, {}, RAS_TO_LPS @ sweep.poses)[0]


def time_slicer(name, scan, folder):
    from support import application, user

    logic = application.start(folder / "cache")  # noqa: F841  (It must stay alive.)
    start = time.perf_counter()
    module = importlib.import_module(name)
    module.follow_results()  # As Slicer does when it loads the module.
    widget = application.open_panel(module)
    rows = {"opening the module": time.perf_counter() - start}
    node, panel, pauses = load(scan), widget.panel, []
    panel.volume.setCurrentNode(node)

    def click():
        turns = [time.perf_counter()]
        user.click(panel.run.button)
        user.wait_until(lambda: not panel.run.running, lambda: turns.append(time.perf_counter()))
        done = time.perf_counter()
        assert panel.summary.text
        # The first second after a run counts too: timers then take up the new result.
        user.wait_until(lambda: turns[-1] > done + 1, lambda: turns.append(time.perf_counter()))
        pauses.append(max(map(float.__sub__, turns[1:], turns)))
        return done - turns[0]

    rows["button, first click"] = click()
    rows["button, warm"] = statistics.median(click() for _ in range(REPEATS))
    rows["console, warm"] = median_seconds(lambda: widget.logic.segment(node))
    rows["longest pause of the interface"] = max(pauses)
    correction = widget.logic.correct(panel.result.currentNode())
    curves = correction.result.centerlines
    # In CT, an edit of the trunk changes all three segments.
    curve = max(curves, key=lambda it: ("Main" in it.GetName(), it.GetCurveLengthWorld()))
    numbers = iter(range(1, curve.GetNumberOfControlPoints()))

    def drag():
        x, y, z = curve.GetNthControlPointPosition(number := next(numbers))
        curve.SetNthControlPointPosition(number, x, y + 12, z)
        correction.update()

    rows["a point dragged out of its vessel"] = median_seconds(drag)
    rows["undo"], rows["retrace"] = median_seconds(correction.undo), seconds(correction.retrace)
    application.close_panel(widget)
    return rows
