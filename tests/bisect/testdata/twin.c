int returns_far(void);

__attribute__((noipa)) static int twin(void) {
    volatile int far = returns_far();
    return far;
}

int other_twin(void) { return twin(); }
