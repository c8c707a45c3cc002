<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>ottla</groupId>
    <artifactId>examples</artifactId>
    <version>0</version>
  </parent>
  <artifactId>work-queue</artifactId>

  <properties>
    <exec.mainClass>ottla.examples.workqueue.Demo</exec.mainClass>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
      <version>${kafka.version}</version>
    </dependency>
  </dependencies>
</project>
