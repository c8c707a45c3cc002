"""Where scripts/test-clients puts things, and how Java programs are started."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
DRIVER_SOURCES = REPOSITORY / "tests/clients/drivers"
BUILT_DRIVERS = REPOSITORY / ".cache/drivers"
KAFKA_CLASS_PATH = f"{BUILT_DRIVERS}/java:{REPOSITORY}/.cache/kafka/libs/*"

JVM_FLAGS = (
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
)


def java(main_class, *flags, class_path=KAFKA_CLASS_PATH):
    """The command that runs a class: by default one of Apache Kafka's, or the Java driver."""
    return ["java", *JVM_FLAGS, *flags, "-cp", class_path, main_class]
