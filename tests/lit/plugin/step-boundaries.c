// A loop in main gets its steps from a function that it calls first, or last.
// RUN: %clang %plugin -O2 '%rule-range=work_*' %rule-step-begin=work_load %s -o %t
// RUN: %trace %t | %match %s --check-prefix=BEGIN
// RUN: %clang %plugin -O2 '%rule-range=work_*' %rule-step-end=work_update=train %s -o %t
// RUN: env AUTOPROF_STEPS=train=0:2 %trace %t | %match %s --check-prefix=END

// NOLINTBEGIN(readability-identifier-naming)
void work_setup(void) {}
void work_load(void) {}
int work_update(int pass) {
  if (pass == 0) return 1;
  return 2;
}
// NOLINTEND(readability-identifier-naming)

int main(void) {
  work_setup();
  for (int pass = 0; pass < 3; ++pass) {
    work_load();
    work_update(pass);
  }
}

//      BEGIN:  work_setup
// BEGIN-NEXT:  ProfilerStep#0
// BEGIN-NEXT:    work_load
// BEGIN-NEXT:    work_update
// BEGIN-NEXT:  ProfilerStep#1
// BEGIN-NEXT:    work_load
// BEGIN-NEXT:    work_update
// BEGIN-NEXT:  ProfilerStep#2{{.*}}

//      END:  ProfilerStep#0
// END-NEXT:    work_setup
// END-NEXT:    work_load
// END-NEXT:    work_update
// END-NEXT:  ProfilerStep#1
// END-NEXT:    work_load
// END-NEXT:    work_update
//  END-NOT:{{.+}}
