if exists('b:current_syntax')
  finish
endif

syntax iskeyword 33,36-43,45-122,124,126
syntax keyword cordonStatement cordon allow deny guard ask private use set secret limit when expect tolerate require
syntax keyword cordonAction read write connect listen socket env git-config keychain bypass
syntax keyword cordonClause except because for from partial on
syntax match cordonVariable /\$\(\h\w*\|{\h\w*}\)/
syntax region cordonString start=/"/ skip=/\\[\\"]/ end=/"/ oneline contains=cordonVariable
syntax match cordonComment /#.*/

highlight default link cordonStatement Statement
highlight default link cordonAction Type
highlight default link cordonClause Keyword
highlight default link cordonVariable Identifier
highlight default link cordonString String
highlight default link cordonComment Comment

let b:current_syntax = 'cordon'
