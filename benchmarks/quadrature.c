/* The erf committee with biases in hand-written C, with the four-field average left as a one-dimensional
   Gaussian integral, as in West's thesis. It uses both index symmetries and hoists one of the two erfs.
   C is the (K+M) x (K+M) covariance and b the biases, students first; t and w are a Gauss-Hermite rule. */
#include <math.h>

void rhs(int K, int M, const double *C, const double *b, double eta, int nodes, const double *t,
         const double *w, double *dQ, double *dR, double *dtheta) {
  const int n = K + M;
  double sign[n], drift[K][n], mean[n], variance[n], first[nodes];
  for (int k = 0; k < n; k++) sign[k] = k < K ? -1 / sqrt(K) : 1 / sqrt(M);
#define c(p, q) C[(p) * n + (q)]
  for (int i = 0; i < K; i++) {
    double a = 1 + c(i, i), weight = eta * sqrt(2 / M_PI / a / K) * exp(-b[i] * b[i] / 2 / a);
    double error = 0, slope[n];
    for (int k = 0; k < n; k++) {
      double m = c(i, k) * b[i] / a - b[k], v = 1 + c(k, k) - c(i, k) * c(i, k) / a;
      error += sign[k] * erf(m / sqrt(2 * v));
      slope[k] = sign[k] * sqrt(2 / M_PI / v) * exp(-m * m / 2 / v);
    }
    dtheta[i] = -weight * error;
    for (int j = 0; j < n; j++) {
      double sum = c(i, j) * b[i] / a * error;
      for (int k = 0; k < n; k++) sum += slope[k] * (c(j, k) - c(i, j) * c(i, k) / a);
      drift[i][j] = weight * sum;
      if (j >= K) dR[i * M + j - K] = drift[i][j];
    }
  }
  for (int i = 0; i < K; i++)
    for (int j = i; j < K; j++) {
      double p = 1 + c(i, i), q = 1 + c(j, j), o = c(i, j), inverse = 1 / (p * q - o * o), sum = 0;
#define form(x1, y1, x2, y2) (((x1) * (x2) * q + (y1) * (y2) * p - o * ((x1) * (y2) + (y1) * (x2))) * inverse)
#define reduced(k, l) (c(k, l) - form(c(i, k), c(j, k), c(i, l), c(j, l)))
      for (int k = 0; k < n; k++) mean[k] = form(c(i, k), c(j, k), b[i], b[j]) - b[k], variance[k] = reduced(k, k);
      for (int k = 0; k < n; k++) {
        double width = sqrt(variance[k]);
        for (int m = 0; m < nodes; m++) first[m] = w[m] * erf((mean[k] + width * t[m]) * M_SQRT1_2);
        for (int l = k; l < n; l++) {
          double pull = reduced(k, l) / width, scale = 1 / sqrt(2 * (1 + variance[l] - pull * pull)), average = 0;
          for (int m = 0; m < nodes; m++) average += first[m] * erf((mean[l] + pull * t[m]) * scale);
          sum += (k == l ? 1 : 2) * sign[k] * sign[l] * average;
        }
      }
      double weight = 2 / M_PI * sqrt(inverse) * exp(-form(b[i], b[j], b[i], b[j]) / 2);
      dQ[i * K + j] = dQ[j * K + i] = drift[i][j] + drift[j][i] + eta * eta * weight * sum / K;
    }
}
