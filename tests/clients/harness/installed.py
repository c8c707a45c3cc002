"""Where scripts/test-clients puts things, and how Java programs are started."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
DRIVER_SOURCES = REPOSITORY / "tests/clients/drivers"
BUILT_DRIVERS = REPOSITORY / ".cache/drivers"


def java(main_class, *flags):
    """The command that runs a class of Apache Kafka's, or the Java driver."""
    return [
        "java",
        # These programs are short-lived, so they are tuned for their start.
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-Xmx512m",
        # A killed JVM leaves its temporary files behind: keep them in the test's own folder.
        "-XX:-UsePerfData",
        "-Djava.io.tmpdir=.",
        "-Dfile.encoding=UTF-8",
        "-Dstdout.encoding=UTF-8",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        *flags,
        "-cp",
        f"{BUILT_DRIVERS}/java:{REPOSITORY}/.cache/kafka/libs/*",
        main_class,
    ]
