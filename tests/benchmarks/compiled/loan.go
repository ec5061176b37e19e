// The policy of rules/loan.yaml, written by hand with the same checks.
package loan

import "errors"

const mustAgree = true

func decideByPeer(input Input) (Decision, error) {
	age, score, debt, job := input.Age, input.Score.Value, input.Debt, input.Job
	switch {
	case age < 0 || age > 120:
		return 0, errors.New("age must be from 0 to 120")
	case input.Score.Valid && (score < 300 || score > 850):
		return 0, errors.New("score must be from 300 to 850")
	case !(debt >= 0):
		return 0, errors.New("debt must be at least 0")
	case job < JobSalaried || job > JobNone:
		return 0, errors.New("job must be salaried, self-employed, retired or none")
	case input.Fraud || age < 18:
		return DecisionDecline, nil
	case !input.Score.Valid:
		if debt <= 0.3 && job == JobSalaried {
			return DecisionRefer, nil
		}
		return DecisionDecline, nil
	case score < 500:
		return DecisionDecline, nil
	case score < 600:
		if debt <= 0.4 && (job == JobSalaried || job == JobRetired) {
			return DecisionRefer, nil
		}
		return DecisionDecline, nil
	case score < 700:
		isAffordable := (job == JobSalaried && debt <= 0.35) || (job == JobSelfEmployed && debt <= 0.3)
		if age >= 25 && age <= 65 && isAffordable {
			return DecisionApprove, nil
		}
	case job == JobRetired:
		if debt <= 0.4 {
			return DecisionApprove, nil
		}
	case job != JobNone && debt <= 0.45:
		return DecisionApprove, nil
	}
	return DecisionRefer, nil
}
