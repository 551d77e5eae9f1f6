/* A small ray tracer: spheres over a chequered floor, with shadows and reflections, drawn in characters.
 *
 *     rivus run examples/raytrace.ll [-- COLUMNS]
 *
 * raytrace.ll is this file as clang hands it to LLVM, before any pass. To make it again, in this folder:
 *
 *     clang-22 -O2 -Xclang -disable-llvm-passes -fno-ident -fPIE -S -emit-llvm raytrace.c
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Fused multiply-adds round differently, and the picture should be the same on every processor. */
#pragma STDC FP_CONTRACT OFF

enum { DEFAULT_COLUMNS = 100, MAX_COLUMNS = 2000, SAMPLES_PER_SIDE = 8, MAX_BOUNCES = 4 };

typedef struct { double x, y, z; } Vector;
typedef struct { Vector origin, direction; } Ray;
typedef struct { Vector centre; double radius, brightness, mirror; } Sphere;
typedef struct { double distance; Vector normal; double brightness, mirror; } Hit;

static const Sphere spheres[] = {
    {{0.0, 1.3, 6.5}, 1.3, 1.0, 0.35},
    {{-2.7, 0.9, 5.6}, 0.9, 1.0, 0.0},
    {{2.4, 0.7, 5.0}, 0.7, 1.0, 0.1},
};
static const Vector eye = {0, 1.7, 0}, lamp = {-6, 8, -1};
static const double nearest = 1e-6;

static Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vector scale(Vector a, double k) { return (Vector){a.x * k, a.y * k, a.z * k}; }
static Vector subtract(Vector a, Vector b) { return add(a, scale(b, -1)); }
static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vector unit(Vector a) { return scale(a, 1 / sqrt(dot(a, a))); }
static Vector along(Ray ray, double distance) { return add(ray.origin, scale(ray.direction, distance)); }

/* The first surface on the ray, at an infinite distance if there is none. */
static Hit first_hit(Ray ray) {
    Hit hit = {.distance = INFINITY};
    if (ray.direction.y < 0) {
        double distance = -ray.origin.y / ray.direction.y;
        Vector point = along(ray, distance);
        if (distance > nearest && fabs(point.x) < 6 && fabs(point.z) < 9) {
            int is_light = ((int)floor(point.x) + (int)floor(point.z)) & 1;
            hit = (Hit){distance, {0, 1, 0}, is_light ? 0.55 : 0.15, 0.1};
        }
    }
    for (size_t i = 0; i < sizeof spheres / sizeof *spheres; i++) {
        const Sphere *sphere = &spheres[i];
        Vector to_centre = subtract(sphere->centre, ray.origin);
        double middle = dot(to_centre, ray.direction);
        double half_chord_squared = middle * middle - dot(to_centre, to_centre) + sphere->radius * sphere->radius;
        if (half_chord_squared < 0)
            continue;
        double distance = middle - sqrt(half_chord_squared);
        if (distance > nearest && distance < hit.distance) {
            Vector normal = unit(subtract(along(ray, distance), sphere->centre));
            hit = (Hit){distance, normal, sphere->brightness, sphere->mirror};
        }
    }
    return hit;
}

/* The light that comes back along the ray, from 0 to 1. */
static double trace(Ray ray, int bounces) {
    Hit hit = first_hit(ray);
    if (hit.distance == INFINITY)
        return 0;
    Vector point = along(ray, hit.distance), to_lamp = unit(subtract(lamp, point));
    double facing = dot(hit.normal, to_lamp), light = 0.15;
    if (facing > 0 && first_hit((Ray){point, to_lamp}).distance == INFINITY)
        light += 0.85 * facing;
    light *= hit.brightness;
    if (hit.mirror == 0 || bounces == 0)
        return light;
    Vector reflected = subtract(ray.direction, scale(hit.normal, 2 * dot(ray.direction, hit.normal)));
    return light * (1 - hit.mirror / 2) + hit.mirror / 2 * trace((Ray){point, reflected}, bounces - 1);
}

/* Averages a grid of rays through one character, which is twice as tall as it is wide. */
static double shade(int column, int row, int columns) {
    double sum = 0;
    for (int i = 0; i < SAMPLES_PER_SIDE * SAMPLES_PER_SIDE; i++) {
        double x = column + (i % SAMPLES_PER_SIDE + 0.5) / SAMPLES_PER_SIDE;
        double y = row + (i / SAMPLES_PER_SIDE + 0.5) / SAMPLES_PER_SIDE;
        Vector direction = {x / columns - 0.5, 0.13 - 2 * y / columns, 0.68};
        sum += trace((Ray){eye, unit(direction)}, MAX_BOUNCES);
    }
    return sum / (SAMPLES_PER_SIDE * SAMPLES_PER_SIDE);
}

int main(int argc, char **argv) {
    static const char ramp[] = " .:-=+*#%@";
    int columns = argc > 1 ? atoi(argv[1]) : DEFAULT_COLUMNS;
    if (columns < 4 || columns > MAX_COLUMNS) {
        fprintf(stderr, "the number of columns must be from 4 to %d\n", MAX_COLUMNS);
        return 2;
    }
    for (int row = 0; row < columns / 4; row++) {
        char line[MAX_COLUMNS];
        for (int column = 0; column < columns; column++)
            line[column] = ramp[(int)(shade(column, row, columns) * (sizeof ramp - 2) + 0.5)];
        printf("%.*s\n", columns, line);
    }
    return 0;
}
