"""The folded-away settings."""

from collections.abc import Callable
from typing import Any

import qt

from livervessels.values.settings import DEVICES, Settings
from livervessels.widgets.desktop import file_chooser, section


class SettingsForm:
    """`edited` is called whenever a field changes, and `reset` when the user asks for defaults."""

    def __init__(
        self, kind: type[Settings], edited: Callable[[], None], reset: Callable[[], None]
    ) -> None:
        self.widget = section("Advanced", collapsed=True)
        form = qt.QFormLayout(self.widget)
        self.choices, self.numbers = {}, {}
        for name, options in (("method", kind.METHODS), ("device", DEVICES)):
            choice = self.choices[name] = qt.QComboBox()
            for option, label in options.items():
                choice.addItem(label, option)
            choice.connect("currentIndexChanged(int)", lambda _: edited())
            form.addRow(f"{name.capitalize()}:", choice)
        self.model = file_chooser("Model (*.npz)")
        self.model.toolTip = "A model that you trained, in place of the shipped one."
        self.model.connect("currentPathChanged(QString)", lambda _: edited())
        form.addRow("Own model:", self.model)
        for name, tuning in kind.TUNING.items():
            number = self.numbers[name] = qt.QDoubleSpinBox()
            number.decimals = 3 if tuning.high <= 1 else 1
            number.singleStep = 0.01 if tuning.high <= 1 else 0.5
            number.setRange(tuning.low, tuning.high)
            number.keyboardTracking = False
            number.toolTip = f"{tuning.meaning}."
            number.connect("valueChanged(double)", lambda _: edited())
            form.addRow(f"{tuning.label}:", number)
        self.reset_button = qt.QPushButton("Restore defaults")
        self.reset_button.connect("clicked()", reset)
        form.addRow(self.reset_button)

    def values(self) -> dict[str, Any]:
        chosen = {name: box.itemData(box.currentIndex) for name, box in self.choices.items()}
        chosen["model"] = self.model.currentPath
        return chosen | {name: box.value for name, box in self.numbers.items()}

    def show(self, values: dict[str, Any]) -> None:
        for name, choice in self.choices.items():
            choice.currentIndex = choice.findData(values[name])
        self.model.currentPath = values["model"]
        for name, number in self.numbers.items():
            number.value = values[name]
