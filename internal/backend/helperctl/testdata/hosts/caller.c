void Run(void);

int main(void) { Run(); }
