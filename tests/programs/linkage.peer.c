/* A thread-local variable that lives in another shared object. */
_Thread_local int peer_counter = 1000;

int read_peer_counter(void) { return peer_counter; }
