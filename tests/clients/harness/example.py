"""Runs a project in examples/, once scripts/build-examples has compiled it."""

from harness.installed import JVM_FLAGS, REPOSITORY, java


class Example:
    """`settings` become system properties, which is how the examples take them."""

    def __init__(self, processes, name, bootstrap):
        self._processes = processes
        self._name = name
        self._folder = REPOSITORY / "examples" / name
        self._settings = {"bootstrap.servers": bootstrap}

    def demo(self, settings=None):
        """Starts the command in the example's README."""
        maven = ["mvn", "--offline", "--batch-mode", "-q", "-f", self._folder]
        command = [*maven, "compile", "exec:java", *self._properties(settings)]
        # Even in batch mode, Maven writes codes that reset the terminal's colours.
        options = " ".join([*JVM_FLAGS, "-Djansi.noreset=true"])
        return self._processes.start(self._name, command, environment={"MAVEN_OPTS": options})

    def start(self, main_class, settings=None):
        target = self._folder / "target"
        command = java(
            f"ottla.examples.{self._name.replace('-', '')}.{main_class}",
            *self._properties(settings),
            class_path=f"{target / 'classes'}:{(target / 'classpath').read_text()}",
        )
        return self._processes.start(self._name, command)

    def _properties(self, settings):
        return [f"-D{name}={value}" for name, value in (self._settings | (settings or {})).items()]
