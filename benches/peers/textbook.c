// OS-ELM as the textbook writes it, on a full covariance matrix. Prints rows per CPU second.
//
//     textbook ROWS_FILE INPUTS OUTPUTS NODES
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROWS = 4000, ROUNDS = 5 };

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static double *zeros(int count) { return calloc(count, sizeof(double)); }

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  int d = atoi(argv[2]), m = atoi(argv[3]), L = atoi(argv[4]);
  double *rows = zeros(ROWS * (d + m)), *W = zeros(L * d), *P = zeros(L * L), *B = zeros(L * m);
  double *restrict h = zeros(L), *restrict g = zeros(L);
  FILE *file = fopen(argv[1], "rb");
  if (!file || fread(rows, (d + m) * sizeof(double), ROWS, file) != ROWS) return 1;
  for (int i = 0; i < L * d; i++) W[i] = (2 * drand48() - 1) / sqrt(d);
  for (int i = 0; i < L; i++) P[i * L + i] = 10;

  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    double start = cpu_seconds(), used;
    long done = 0;
    for (; (used = cpu_seconds() - start) < 0.1; done += ROWS) {
      for (double *x = rows; x < rows + ROWS * (d + m); x += d + m) {
        for (int i = 0; i < L; i++) h[i] = 0;
        for (int j = 0; j < d; j++)
          for (int i = 0; i < L; i++) h[i] += W[j * L + i] * x[j];
        for (int i = 0; i < L; i++) h[i] = 1 / (1 + exp(-h[i]));
        double s = 1;
        for (int i = 0; i < L; i++) {
          double sum = 0;
          for (int j = 0; j < L; j++) sum += P[i * L + j] * h[j];
          g[i] = sum;
          s += sum * h[i];
        }
        for (int i = 0; i < L; i++) {
          double gain = g[i] / s;
          for (int j = 0; j < L; j++) P[i * L + j] -= gain * g[j];
        }
        for (int o = 0; o < m; o++) {
          double error = x[d + o];
          for (int i = 0; i < L; i++) error -= B[o * L + i] * h[i];
          for (int i = 0; i < L; i++) B[o * L + i] += g[i] * error / s;
        }
      }
    }
    best = fmax(best, done / used);
  }
  printf("%f\n", best);
  return B[0] == 0;  // Uses the result, so that the compiler must compute it.
}
