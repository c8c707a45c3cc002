package ottla.examples.musiccharts;

/** A value in the topic of plays, whose key is the listener. */
record Play(String songId) {}
