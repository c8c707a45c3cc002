package ottla.examples.musiccharts;

/** A value in the topic of songs, whose key is the song's id. */
record Song(String title, String artist, String genre) {}
