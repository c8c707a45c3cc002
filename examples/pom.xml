<?xml version="1.0" encoding="UTF-8"?>
<!-- What the examples share: versions, the compiler's settings and logging. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ottla</groupId>
  <artifactId>examples</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <modules>
    <module>music-charts</module>
    <module>merge-feeds</module>
    <module>beam-windows</module>
    <module>work-queue</module>
  </modules>

  <properties>
    <kafka.version>4.3.0</kafka.version>
    <slf4j.version>2.0.17</slf4j.version>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>${slf4j.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>${slf4j.version}</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <proc>none</proc>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.1</version>
        <configuration>
          <cleanupDaemonThreads>false</cleanupDaemonThreads>
          <systemProperties>
            <systemProperty>
              <key>org.slf4j.simpleLogger.defaultLogLevel</key>
              <value>warn</value>
            </systemProperty>
            <!-- These two warn about Kafka Streams' own defaults. -->
            <systemProperty>
              <key>org.slf4j.simpleLogger.log.org.apache.kafka.streams.StreamsConfig</key>
              <value>error</value>
            </systemProperty>
            <systemProperty>
              <key>org.slf4j.simpleLogger.log.org.apache.kafka.streams.processor.internals.StateDirectory</key>
              <value>error</value>
            </systemProperty>
          </systemProperties>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
