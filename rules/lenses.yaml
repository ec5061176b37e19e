# Data: Cendrowska 1987, the UCI Lenses data set.
title: Contact lens prescription
outcome: lenses
attributes:
  age: {values: [young, pre-presbyopic, presbyopic], question: "How old is the patient?"}
  prescription: {values: [myope, hypermetrope], question: "What is the spectacle prescription?"}
  astigmatic: {values: [no, yes], question: "Is the patient astigmatic?"}
  tear rate: {values: [reduced, normal], question: "What is the rate of tear production?"}
targets: [python, tests, text, html, markdown]
examples:
  - [age, prescription, astigmatic, tear rate, lenses]
  - [young, myope, no, reduced, none]
  - [young, myope, no, normal, soft]
  - [young, myope, yes, reduced, none]
  - [young, myope, yes, normal, hard]
  - [young, hypermetrope, no, reduced, none]
  - [young, hypermetrope, no, normal, soft]
  - [young, hypermetrope, yes, reduced, none]
  - [young, hypermetrope, yes, normal, hard]
  - [pre-presbyopic, myope, no, reduced, none]
  - [pre-presbyopic, myope, no, normal, soft]
  - [pre-presbyopic, myope, yes, reduced, none]
  - [pre-presbyopic, myope, yes, normal, hard]
  - [pre-presbyopic, hypermetrope, no, reduced, none]
  - [pre-presbyopic, hypermetrope, no, normal, soft]
  - [pre-presbyopic, hypermetrope, yes, reduced, none]
  - [pre-presbyopic, hypermetrope, yes, normal, none]
  - [presbyopic, myope, no, reduced, none]
  - [presbyopic, myope, no, normal, none]
  - [presbyopic, myope, yes, reduced, none]
  - [presbyopic, myope, yes, normal, hard]
  - [presbyopic, hypermetrope, no, reduced, none]
  - [presbyopic, hypermetrope, no, normal, soft]
  - [presbyopic, hypermetrope, yes, reduced, none]
  - [presbyopic, hypermetrope, yes, normal, none]
